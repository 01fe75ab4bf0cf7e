"""The REST API."""

from fastapi import APIRouter

ROUTERS: list[APIRouter] = []
