"""An HTML page as a tree of elements, and CSS selectors written for them."""
