from rest_framework.pagination import CursorPagination


class Cursor(CursorPagination):
    """Pages by id, so that the thousandth costs what the first does."""

    ordering = "id"
    page_size = 100
    page_size_query_param = "limit"
    max_page_size = 1000


class NewestFirst(Cursor):
    ordering = "-id"
