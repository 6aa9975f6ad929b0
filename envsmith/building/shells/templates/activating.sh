# The script defines a function of this name, and a venv that the user's files activated is no longer meant.
unalias deactivate 2>/dev/null || true
unset VIRTUAL_ENV
_envsmith_label=@LABEL@
. @SCRIPT@
