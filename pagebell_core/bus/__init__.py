"""The bus only carries work. `port` says what it can do; `memory` and `rabbit` do it."""
