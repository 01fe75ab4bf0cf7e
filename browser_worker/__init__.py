"""Check in, result out. A worker talks to the bus alone, so it needs no database credentials."""
