//! Which ignored files a build makes again, so that nothing is lost with them.

use std::path::Path;

/// Only tools write in a directory with one of these names.
#[rustfmt::skip]
const TOOLS_OWN: &[&str] = &[
    "node_modules", ".next", ".nuxt", ".svelte-kit", ".turbo", ".parcel-cache", ".nyc_output",
    "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".tox", ".nox", ".venv",
    ".gradle", ".dart_tool", ".stack-work", "dist-newstyle", ".zig-cache", "zig-out",
];

/// These count only if git ignores the whole directory.
const WHOLE: &[&str] = &["target"];

/// People keep their own files under these names too, so one of the `MANIFESTS` must lie beside it.
const BESIDE_A_MANIFEST: &[&str] = &["build", "_build", "dist", "coverage"];
#[rustfmt::skip]
const MANIFESTS: &[&str] = &[
    "package.json", "pyproject.toml", "setup.py", "CMakeLists.txt", "meson.build", "build.gradle",
    "build.gradle.kts", "mix.exs", "dune-project",
];

const EXTENSIONS: &[&str] = &["pyc", "o", "class", "tsbuildinfo", "egg-info"];

/// For a `path` that git ignores in the checkout at `top`.
pub(super) fn is_build_output(top: &Path, path: &Path) -> bool {
    let is_among =
        |names: &[&str]| top.join(path).is_dir() && names.iter().any(|it| path.ends_with(it));
    let has_manifest = || MANIFESTS.iter().any(|it| top.join(path).with_file_name(it).is_file());
    path.iter().any(|part| TOOLS_OWN.iter().any(|it| part == *it))
        || path.extension().is_some_and(|end| EXTENSIONS.iter().any(|it| end == *it))
        || is_among(WHOLE)
        || is_among(BESIDE_A_MANIFEST) && has_manifest()
}
