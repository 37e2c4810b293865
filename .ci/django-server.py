"""Django REST framework on 127.0.0.1, with recipes/ and steps/. usage: django-server.py PORT NEW_DATABASE_FILE

A recipe has a JSON column, which a PATCH replaces whole, and steps, which its POST creates along with it.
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
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": database}},
    REST_FRAMEWORK={
        "DEFAULT_AUTHENTICATION_CLASSES": [],
        "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
        "UNAUTHENTICATED_USER": None,
    },
)
django.setup()

# These read the settings as they are imported.
from django.core.wsgi import get_wsgi_application
from django.db import connection, models
from rest_framework import routers, serializers, viewsets


class Recipe(models.Model):
    name = models.TextField()
    oven = models.JSONField()

    class Meta:
        app_label = "kitchen"


class Step(models.Model):
    recipe = models.ForeignKey(Recipe, models.CASCADE)
    text = models.TextField()

    class Meta:
        app_label = "kitchen"


class StepSerializer(serializers.ModelSerializer):
    class Meta:
        model = Step
        fields = ["id", "text"]


class RecipeSerializer(serializers.ModelSerializer):
    steps = serializers.ListSerializer(child=StepSerializer(), source="ordered_steps")

    class Meta:
        model = Recipe
        fields = ["id", "name", "oven", "steps"]

    def create(self, validated_data):
        steps = validated_data.pop("ordered_steps")
        recipe = super().create(validated_data)
        Step.objects.bulk_create(Step(recipe=recipe, **step) for step in steps)
        return recipe

    def to_representation(self, recipe):
        recipe.ordered_steps = Step.objects.filter(recipe=recipe).order_by("id")
        return super().to_representation(recipe)


class Recipes(viewsets.ModelViewSet):
    queryset = Recipe.objects.all()
    serializer_class = RecipeSerializer


class Steps(viewsets.ModelViewSet):
    queryset = Step.objects.all()
    serializer_class = StepSerializer


router = routers.SimpleRouter()
router.register("recipes", Recipes)
router.register("steps", Steps)
urlpatterns = router.urls

with connection.schema_editor() as editor:
    editor.create_model(Recipe)
    editor.create_model(Step)
waitress.serve(get_wsgi_application(), listen=f"127.0.0.1:{port}", threads=1)
