"""How a route reaches the settings, the database and the broker."""

from typing import Annotated

from fastapi import Depends, Request

from trimton_store.submissions import Desk


async def _desk(request: Request) -> Desk:
    desk: Desk = request.app.state.desk
    return desk


Service = Annotated[Desk, Depends(_desk)]
