"""A documentation site on loopback, whose pages share a menu and a footer and can be edited."""

from tests.support.site import Response

ROOT = "/docs/"


class DocumentationSite:
    """Page n links to the pages 4n+1 to 4n+4. With `marked`, its menu and footer have their own tags."""

    def __init__(self, site, count, sitemap=True, marked=False):
        self.site = site
        self.menu = "Guides"
        self.footer = "Published by the documentation team in spring"
        self.texts = {}
        self.links = {}
        self.statuses = {}
        """The status that a page answers with instead of its text."""
        self.listed = None
        """The pages in the sitemap, if not all."""
        self._tags = ("nav", "main", "footer") if marked else ("div", "div", "div")
        for number in range(count):
            self.add(number, linked_from=(number - 1) // 4 if number else None)
        if sitemap:
            site.serve("/robots.txt", f"Sitemap: {site.url('/sitemap.xml')}", content_type="text/plain")
            site.handle("/sitemap.xml", self._sitemap)

    @staticmethod
    def path(name):
        return f"{ROOT}topic-{name}.html" if name else ROOT

    def url(self, name=0):
        return self.site.url(self.path(name))

    def add(self, name, linked_from=None):
        self.texts[name] = f"Topic {name} explains setting number {name}, and when to leave it alone."
        self.links[name] = []
        if linked_from is not None:
            self.links[linked_from].append(name)
        self.site.handle(self.path(name), lambda _: self.page(name))

    def remove(self, name):
        self.statuses[name] = 404

    def fetches(self):
        return [request.path for request in self.site.requests() if request.path.startswith(ROOT)]

    def page(self, name):
        if status := self.statuses.get(name):
            return Response("No", status)
        menu, main, footer = self._tags
        # The links have no words, so that a new one is no change of the text.
        links = "".join(f'<a href="{self.path(each)}"></a>' for each in self.links[name])
        return Response(
            f"<html><head><title>Topic {name}</title></head><body><{menu}>{self.menu}</{menu}>"
            f"<{main}><h1>Topic {name}</h1><p>{self.texts[name]}</p>{links}</{main}>"
            f"<{footer}>{self.footer}</{footer}></body></html>"
        )

    def _sitemap(self, _):
        names = [name for name in list(self.texts) if self.statuses.get(name) != 404]
        entries = "".join(f"<url><loc>{self.url(name)}</loc></url>" for name in self.listed or names)
        body = f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</urlset>'
        return Response(body, content_type="application/xml")
