"""Read the price and the stock of a product from its page."""
