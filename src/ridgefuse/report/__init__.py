"""Offline HTML reports, all built by `page.write_page`."""
