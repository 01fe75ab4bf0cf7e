"""The worker role turns checks into results.

It talks to the bus alone, so it needs no database credentials.
"""
