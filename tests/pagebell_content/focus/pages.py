"""A small site's page with a slot in each of its parts."""

PROSE = (
    "<p>"
    + "The harbour office explains here, at some length, how moorings are given out each year. " * 3
    + "</p>"
)
LINKS = "<a href=/a>Boats</a> <a href=/b>Tides</a> <a href=/c>Contact</a>"


def site_page(content="Fees are due in May.", menu="News", footer="Imprint", title="Moorings", extra=""):
    return (
        f"<title>{title} | Harbour</title><header><nav>{LINKS} <a href=/n>{menu}</a></nav></header>"
        f"<main><h1>{title}</h1>{PROSE}<h2>Fees</h2><p>{content}</p>{extra}</main>"
        f"<footer><p>{footer}</p>{LINKS}</footer>"
    )
