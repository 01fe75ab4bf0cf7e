"""The store holds the truth. `ports` says what it can do; `sqlite` and `mongo` do it."""
