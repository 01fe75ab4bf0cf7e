"""Downloads: the actor's tasks, and one task's history."""

import re
from collections.abc import AsyncIterator

from fastapi import APIRouter
from fastapi.responses import StreamingResponse

from pagebell.operations.files.exporting import Exporter
from pagebell.web.access import Acting, OwnTask
from pagebell_core.ids import id_text

router = APIRouter()


# Masked, as everywhere in the dashboard: a session must not be a way to read credentials back.
@router.get("/export/tasks.yaml")
async def download_tasks_yaml(context: Acting) -> StreamingResponse:
    return _download(Exporter(context, mask=True).yaml(), "tasks.yaml", "application/yaml")


@router.get("/export/tasks.json")
async def download_tasks_json(context: Acting) -> StreamingResponse:
    return _download(Exporter(context, mask=True).json(), "tasks.json", "application/json")


@router.get("/tasks/{task_id}/history.csv")
async def download_history_csv(context: Acting, task: OwnTask) -> StreamingResponse:
    return _download(Exporter(context, [task.key]).csv(), f"{_stem(task.key)}.csv", "text/csv")


@router.get("/tasks/{task_id}/history.jsonl")
async def download_history_jsonl(context: Acting, task: OwnTask) -> StreamingResponse:
    return _download(Exporter(context, [task.key]).jsonl(), f"{_stem(task.key)}.jsonl", "application/jsonl")


def _stem(key: str) -> str:
    return "history-" + re.sub("[^A-Za-z0-9_-]+", "-", id_text(key))[:60]


def _download(pieces: AsyncIterator[str], name: str, media_type: str) -> StreamingResponse:
    headers = {"Content-Disposition": f'attachment; filename="{name}"', "Cache-Control": "no-store"}
    return StreamingResponse(pieces, media_type=media_type, headers=headers)
