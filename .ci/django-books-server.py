"""Django REST framework (api/) and its JSON:API (ja/) on 127.0.0.1. usage: django-books-server.py PORT NEW_DATABASE_FILE

Both serve the same authors, tags and books, 10 to a page. POST reset/ goes back to 3 authors, 2 tags and 25 books.
"""
import secrets
import sys

import django
import waitress
from django.conf import settings

port, database = sys.argv[1:]
settings.configure(
    SECRET_KEY=secrets.token_hex(),
    ALLOWED_HOSTS=["127.0.0.1"],
    ROOT_URLCONF=__name__,
    TIME_ZONE="UTC",
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": database}},
    # Django finds a relation from its other side only within an installed app, so the models join this one.
    INSTALLED_APPS=["django.contrib.contenttypes"],
    REST_FRAMEWORK={
        "DEFAULT_AUTHENTICATION_CLASSES": [],
        "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
        "DEFAULT_PAGINATION_CLASS": "rest_framework.pagination.PageNumberPagination",
        "PAGE_SIZE": 10,
        "UNAUTHENTICATED_USER": None,
    },
)
django.setup()

# These read the settings as they are imported.
from django.core.wsgi import get_wsgi_application
from django.db import connection, models
from django.http import JsonResponse
from django.urls import include, path
from rest_framework import routers, serializers, viewsets
from rest_framework_json_api import exceptions, pagination, parsers, renderers, views
from rest_framework_json_api import serializers as ja


class Ordered(models.Model):
    class Meta:
        abstract, app_label, ordering = True, "contenttypes", ["id"]


class Author(Ordered):
    name = models.CharField(max_length=40)

    class JSONAPIMeta:
        resource_name = "authors"


class Tag(Ordered):
    name = models.CharField(max_length=40)

    class JSONAPIMeta:
        resource_name = "tags"


class Book(Ordered):
    title = models.CharField(max_length=40, unique=True)
    author = models.ForeignKey(Author, models.PROTECT, null=True, blank=True)
    tags = models.ManyToManyField(Tag, blank=True)
    updated_at = models.DateTimeField(auto_now=True)

    class JSONAPIMeta:
        resource_name = "books"


class JSONAPIView(views.ModelViewSet):
    parser_classes, renderer_classes = [parsers.JSONParser], [renderers.JSONRenderer]
    pagination_class = pagination.JsonApiPageNumberPagination

    def get_exception_handler(self):
        return exceptions.exception_handler


def serializer(model, base, **more):
    meta = type("Meta", (), {"model": model, "fields": "__all__"})
    return type(model.__name__ + "Serializer", (base,), {"Meta": meta, **more})


def view(model, base, by):
    return type(model.__name__ + "View", (base,), {"queryset": model.objects.all(), "serializer_class": by})


def reset(request):
    for model in (Book, Author, Tag):
        model.objects.all().delete()
    connection.cursor().execute("delete from sqlite_sequence")
    authors = [Author.objects.create(name=f"Author {n}") for n in (1, 2, 3)]
    tags = [Tag.objects.create(name=f"Tag {n}") for n in (1, 2)]
    for n in range(1, 26):
        Book.objects.create(title=f"Book {n}", author=authors[n % 3]).tags.set(tags)
    return JsonResponse({})


plain, json_api = routers.SimpleRouter(), routers.SimpleRouter(trailing_slash=False)
includable = {"author": serializer(Author, ja.ModelSerializer), "tags": serializer(Tag, ja.ModelSerializer)}
for model in (Author, Tag, Book):
    name = model.JSONAPIMeta.resource_name
    more = {"included_serializers": includable} if model is Book else {}
    plain.register(name, view(model, viewsets.ModelViewSet, serializer(model, serializers.ModelSerializer)), name)
    json_api.register(name, view(model, JSONAPIView, serializer(model, ja.ModelSerializer, **more)), "ja-" + name)
    with connection.schema_editor() as editor:
        editor.create_model(model)
urlpatterns = [path("api/", include(plain.urls)), path("ja/", include(json_api.urls)), path("reset/", reset)]

waitress.serve(get_wsgi_application(), listen=f"127.0.0.1:{port}", threads=1)
