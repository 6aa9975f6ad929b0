"""The file names of a toolkit's libraries, for builds that do not spell them out."""

_LIBRARIES = ("cudart", "cublas", "cufft", "curand", "cusolver", "cusparse")
_SUFFIXES = {
    "11": ("11.0", "11", "10", "10", "11", "11"),
    "12": ("12", "12", "11", "10", "11", "12"),
    "13": ("13", "13", "12", "10", "12", "12"),
}


def toolkit_names(major: str, library_name: str) -> dict[str, str]:
    """Such as {"cufft": "libcufft.so.11"}. `library_name` is from the platform's row."""
    pairs = zip(_LIBRARIES, _SUFFIXES.get(major, ()), strict=False)
    return {name: library_name.format(name=name, version=suffix) for name, suffix in pairs}
