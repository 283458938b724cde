"""The form fields that several requests share."""

from typing import Annotated

from fastapi import File, Form, UploadFile
from pydantic import RootModel

Image = UploadFile | str

_IMAGE = "A file or, in a project, the name of one of its images"
ImageField = Annotated[Image, File(description=_IMAGE)]
ImagesField = Annotated[list[Image], File(description=_IMAGE)]
ModelField = Annotated[int, Form(description="The model's position, from 0")]
MaskField = Annotated[str, Form(description="A PNG data: address, as in a card's `mask`")]
TextField = Annotated[str, Form()]
Inputs = RootModel[dict[str, str | int | float | None]]
