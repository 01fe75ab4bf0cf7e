"""The parts of the browser engine. Only `browser_worker.browser_engine` imports them."""
