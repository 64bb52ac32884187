"""The pages' templates. Each page takes in its scripts and styles, and so is one file."""

import jinja2

_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("kinefuse_app.web", "pages"),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
)


def page(name: str) -> jinja2.Template:
    return _templates.get_template(name)
