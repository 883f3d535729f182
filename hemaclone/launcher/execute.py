"""Run a notebook in the interpreter that runs the launcher."""

from typing import Any

import papermill
from jupyter_client.kernelspec import NATIVE_KERNEL_NAME, KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError
from nbformat import NotebookNode

from hemaclone.launcher import LauncherError
from hemaclone.launcher.parameters import cell_of

# Errors whose message already tells the user what to do.
_EXPLAINED = ("InputError", "NotFetched")

_KERNEL_ARGUMENTS = (
    # A script in the user's folder must not stand in for a package of the same name.
    "--InteractiveShellApp.ignore_cwd=True",
    # The kernel logs even an orderly shutdown as an error at times.
    "--log-level=CRITICAL",
)


class ThisPython(AsyncKernelManager):
    """Starts kernels with ``sys.executable``, whatever kernels the user has installed."""

    def __init__(self, **options: Any) -> None:
        # With no folder to search, only the running environment's own ipykernel is found.
        only_ours = KernelSpecManager(kernel_dirs=[])
        # Unencrypted, a kernel's outputs can be read by any other user of the computer.
        super().__init__(kernel_spec_manager=only_ours, transport_encryption="auto", **options)


def execute(notebook: NotebookNode, parameters: dict[str, Any]) -> NotebookNode:
    """Return a copy of the notebook, run with these parameters. A terminal shows its progress."""
    files = {name: value for name, value in parameters.items() if isinstance(value, str | dict)}
    arguments = f"{cell_of(notebook)!a}, {files!a}"
    wording = f"import hemaclone.launcher.parameters as _; _.word_for({arguments})"
    try:
        return papermill.execute_notebook(
            notebook,
            None,
            parameters,
            kernel_name=NATIVE_KERNEL_NAME,
            language="python",
            kernel_manager_class=ThisPython,
            extra_arguments=[*_KERNEL_ARGUMENTS, f"--IPKernelApp.exec_lines={wording}"],
            coalesce_streams=True,
            store_widget_state=False,
            progress_bar={"desc": "Running the analysis", "leave": False, "disable": None},
        )
    except DeadKernelError as error:
        raise LauncherError(
            "The analysis was interrupted or ran out of memory. Nothing was written."
        ) from error
    except papermill.PapermillExecutionError as error:
        if error.ename in _EXPLAINED:
            raise LauncherError(error.evalue) from error
        raise LauncherError(
            f"The analysis stopped in this cell:\n\n{error.source}\n\n{error.ename}: {error.evalue}"
        ) from error
