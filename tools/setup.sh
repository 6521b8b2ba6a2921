# Shared by the scripts in this folder, which source it. Installs each pinned
# environment in tools/environments/ the first time that it is needed.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
tools_dir=${TARRY_TOOLS_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/tarry-tools}
[[ $tools_dir == /* ]] || tools_dir=$PWD/$tools_dir

die() {
  printf '%s\n' "$@" >&2
  exit 1
}

require_compiler() {
  command -v "${CC:-g++}" >/dev/null && return
  if [[ -z ${CC:-} ]] && command -v clang++ >/dev/null; then
    export CC=clang
    return
  fi
  die "Tarry needs a C++20 compiler, and ${CC:-g++ or clang++} is not on PATH." \
    "Install g++ 12 or later: 'sudo apt install g++' on Debian and Ubuntu," \
    "or 'sudo dnf install gcc-c++' on Fedora."
}

# Prints the package manager. A shell set up by micromamba or conda may have it
# only as a function, with the program's path in MAMBA_EXE or CONDA_EXE.
find_installer() {
  local candidate
  for candidate in micromamba "${MAMBA_EXE:-}" mamba conda "${CONDA_EXE:-}"; do
    command -v "$candidate" && return
  done
  die "Tarry installs its build tools with micromamba, mamba or conda, and none is on PATH." \
    "micromamba is one file and needs no root. To get it, see" \
    "https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html"
}

# install_environment NAME PREFIX. The marker is written last, so an
# interrupted installation starts again from nothing.
install_environment() (
  local name=$1 prefix=$2 installer packages
  installer=$(find_installer) || exit
  mkdir -p "$tools_dir" && exec 9>"$tools_dir/lock" ||
    die "Cannot write to $tools_dir. Set TARRY_TOOLS_DIR to another folder."
  flock 9 || die "Cannot lock $tools_dir/lock with flock (from util-linux)."
  [[ -e $prefix/.ready ]] && exit
  echo "Installing $name in $prefix" >&2
  mapfile -t packages < <(grep -v '^#' "$root/tools/environments/$name.txt")
  rm -rf "$prefix"
  if ! "$installer" create --yes --prefix "$prefix" \
    --override-channels --channel conda-forge "${packages[@]}" \
    >"$prefix.log" 2>&1 </dev/null; then
    cat "$prefix.log" >&2
    die "Could not install $name from conda-forge. Run the command again to retry."
  fi
  touch "$prefix/.ready"
)

# Prints the folder of an environment, installing it if need be. The folder is
# named after the pins, so checkouts with different pins do not disturb each
# other.
environment() {
  local sum prefix
  read -r sum _ < <(grep -v '^#' "$root/tools/environments/$1.txt" | cksum)
  prefix=$tools_dir/$1-$sum
  [[ -e $prefix/.ready ]] || install_environment "$1" "$prefix" || exit
  echo "$prefix"
}

has_nvidia_driver() {
  [[ -e /dev/nvidiactl || -e /dev/dxg && -e /usr/lib/wsl/lib/libcuda.so.1 ]]
}

# Adds to TARRY_LIBRARY_PATH, after the user's own folders, the libraries that
# this machine can use and any environments named as arguments.
export_library_path() {
  local names=(openblas "$@") name folder
  has_nvidia_driver && names+=(nvrtc cublas cudnn)
  for name in "${names[@]}"; do
    folder=$(environment "$name")/lib || exit
    [[ :${TARRY_LIBRARY_PATH:-}: == *:"$folder":* ]] ||
      export TARRY_LIBRARY_PATH=${TARRY_LIBRARY_PATH:+$TARRY_LIBRARY_PATH:}$folder
  done
}

# copy_blas FOLDER. OpenBLAS, and what it needs that a system may lack.
copy_blas() {
  local from
  from=$(environment openblas)/lib || exit
  install -D -t "$1" "$from"/{libopenblas.so.0,libgfortran.so.5,libquadmath.so.0}
}

warn_of_missing_license() {
  echo "The licence of $1 is missing. Add it before you distribute this." >&2
}

# package_field ENVIRONMENT PACKAGE FIELD. From the installer's record of it.
package_field() {
  local prefix record
  prefix=$(environment "$1") || exit
  record=("$prefix/conda-meta/$2"-[0-9]*.json)
  sed -n "s/.*\"$3\": \"\(.*\)\".*/\1/p" "${record[0]}"
}

# copy_first LIBRARY TARGET FILE... Copies the first of the files that exists.
copy_first() {
  local file
  for file in "${@:3}"; do
    [[ -r $file ]] && install -m 644 "$file" "$2" && return
  done
  warn_of_missing_license "$1 ($2)"
}

# copy_gcc_licenses FOLDER. Those of libgfortran and libquadmath. Their packages
# lack the GNU texts, so these come from where Debian, Fedora and Arch keep them.
copy_gcc_licenses() {
  local debian=/usr/share/common-licenses others=/usr/share/licenses
  install -D -m 644 -t "$1" "$(environment openblas)/share/licenses/libgfortran/"*
  copy_first libgfortran "$1/GPL-3" \
    $debian/GPL-3 $others/{libgcc/COPYING3,spdx/GPL-3.0-only.txt}
  copy_first libquadmath "$1/LGPL-2.1" \
    $debian/LGPL-2.1 $others/{libgcc/COPYING.LIB,spdx/LGPL-2.1-only.txt}
  cat >"$1/README" <<END
libgfortran.so.5 is under GPL-3 with RUNTIME.LIBRARY.EXCEPTION, and
libquadmath.so.0 is under LGPL-2.1. OpenBLAS loads them, and you may replace them.

They are unmodified copies from conda-forge's packages libgfortran5 and libgcc, of
GCC $(package_field openblas libgfortran5 version). Their source is at https://ftp.gnu.org/gnu/gcc/, and the recipe that
built them is at https://github.com/conda-forge/ctng-compilers-feedstock.
END
}

# copy_licenses FOLDER. Those of the packages that are linked into Tarry or copied
# beside it. Most are only in the installer's cache, which may have been emptied.
copy_licenses() {
  local entry from
  copy_gcc_licenses "$1/gcc"
  # pocketfft's is the comment that its header starts with.
  mkdir -p "$1/pocketfft"
  sed '/^\*\//q' "$(environment libraries)"/include/gemmi/third_party/pocketfft_hdronly.h \
    >"$1/pocketfft/LICENSE"
  for entry in openblas/libopenblas nanobind/nanobind \
    libraries/{libabseil-static,dlpack,nlohmann_json,xxhash,zlib}; do
    from=$(package_field "${entry%/*}" "${entry#*/}" extracted_package_dir) || exit
    cp -rT "$from/info/licenses" "$1/${entry#*/}" 2>/dev/null ||
      warn_of_missing_license "${entry#*/}"
  done
}
