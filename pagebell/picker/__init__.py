"""Choose what to watch by pointing at an inert copy of the page."""
