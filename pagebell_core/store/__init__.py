"""The store keeps all of Pagebell's data. `ports` is its interface, which `sqlite` and `mongo` implement."""
