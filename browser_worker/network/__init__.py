"""What both engines share when they request a page: secrets, proxies, limits and HTTP statuses."""
