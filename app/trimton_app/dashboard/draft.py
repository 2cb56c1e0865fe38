"""The submit form as it was filled in, which may not be usable yet."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from io import BytesIO

from fastapi import Request, UploadFile
from pydantic import ValidationError

from trimton.model.errors import BadInput
from trimton.model.options import Options
from trimton_app.dashboard.wording import invalid_fields
from trimton_app.repros.forms import SubmissionForm
from trimton_store.submissions import Submission

SWITCHES = ("bisect", "mlir", "stop_at_known")
TEXTS = ("environment", "triton", "gpu", "github_issue", "budget", "pick")
INHERITED = ("triton", "gpu", "environment", "pick")
# `like` is the case that is being edited, and `inherited` lists those of its fields that the user has not touched.
HIDDEN = ("like", "upload_of", "inherited", "once")
FIELDS = ("script", "pasted", "name", "requirements", "tags", "entry", "failure", "check", *TEXTS, *SWITCHES, *HIDDEN)
MAX_EDITED_BYTES = 200_000
# Escaping a longer text would hold up other requests. With JavaScript, the form keeps what it has anyway.
MAX_SHOWN_CHARACTERS = 1 << 20


@dataclass(frozen=True)
class Draft:
    fields: Mapping[str, str]
    file: tuple[str, bytes] | None = field(default=None, repr=False)

    @classmethod
    def blank(cls) -> "Draft":
        return cls({"budget": f"{Options.budget:g}", "pick": "1", "bisect": "on", "mlir": "on"})

    @classmethod
    def like(cls, earlier: Submission, repro_id: str) -> "Draft":
        """An upload that cannot be edited as text is named by its case."""
        hints, text = earlier.hints, earlier.content.decode(errors="replace")
        editable = len(earlier.content) <= MAX_EDITED_BYTES and not {"\0", "\ufffd"} & set(text)
        fields = {
            **({"pasted": text} if editable else {"upload_of": repro_id}),
            **{switch: "on" for switch in SWITCHES if getattr(earlier, switch)},
            "like": repro_id,
            "inherited": " ".join(INHERITED),
            "environment": hints.environment,
            "triton": hints.triton or "",
            "gpu": hints.gpu or "",
            "requirements": "\n".join(hints.requirements),
            "tags": "\n".join(
                f"{name}={value}".removesuffix("=" * (not value)) for name, value in earlier.tags.items()
            ),
            "github_issue": earlier.github_issue or "",
            "budget": f"{earlier.budget:g}",
            "pick": str(hints.pick),
        }
        return cls(fields)

    def get(self, name: str) -> str:
        return self.fields.get(name, "")

    def to_show(self) -> "Draft":
        if len(self.get("pasted")) <= MAX_SHOWN_CHARACTERS:
            return self
        return self.changed(pasted="", too_long="on")

    def changed(self, **fields: str) -> "Draft":
        return replace(self, fields={**self.fields, **fields})

    def submission(self, name: str, content: bytes) -> Submission:
        given = {key: self.get(key) for key in TEXTS if self.get(key).strip()}
        given |= {"pick": self.get("failure")} if self.get("failure") else {}
        switches = {switch: bool(self.get(switch)) for switch in SWITCHES}
        lists = {key: [self.get(key)] for key in ("requirements", "tags")}
        script = UploadFile(BytesIO(content), filename=name)
        try:
            form = SubmissionForm.model_validate(given | switches | lists | {"script": script})
        except ValidationError as error:
            raise BadInput(invalid_fields(error.errors())) from None
        return form.submission()


async def read_draft(request: Request) -> Draft:
    form = await request.form()
    # Browsers send every line end as CR LF.
    fields = {name: value.replace("\r\n", "\n") for name, value in form.items() if isinstance(value, str)}
    script = form.get("script", "")
    if isinstance(script, str) or not script.filename:
        return Draft(fields)
    return Draft(fields, (script.filename, await script.read()))
