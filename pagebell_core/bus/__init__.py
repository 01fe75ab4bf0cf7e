"""The bus carries work between the roles. `port` is its interface, which `memory` and `rabbit` implement."""
