"""The one stock admin page: a superuser's list of accounts."""

from django.contrib import admin
from django.contrib.auth import admin as auth_admin
from django.contrib.auth.models import Group, User
from rest_framework.authtoken import admin as token_admin  # noqa: F401
from rest_framework.authtoken.models import TokenProxy
from unfold.admin import ModelAdmin
from unfold.forms import AdminPasswordChangeForm, UserChangeForm, UserCreationForm

# Importing their admin modules has registered these. The token list would show everyone's key.
admin.site.unregister([Group, User, TokenProxy])


@admin.register(User)
class UserAdmin(auth_admin.UserAdmin, ModelAdmin):
    form = UserChangeForm
    add_form = UserCreationForm
    change_password_form = AdminPasswordChangeForm
    list_display = ("username", "is_active", "is_superuser", "last_login")
    list_filter = ()
    fieldsets = ((None, {"fields": ("username", "password", "is_active", "is_superuser")}),)

    def save_model(self, request: object, obj: User, form: object, change: bool) -> None:
        obj.is_staff = True
        obj.save()
