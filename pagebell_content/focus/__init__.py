"""Tell a page's content from furniture such as menus, footers and banners, and judge a change by that."""
