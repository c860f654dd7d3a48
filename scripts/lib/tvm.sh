# shellcheck shell=bash
# TVM's wheel, for the scripts that hold Heddle against it. Source it after common.sh.

tvm_wheel=apache-tvm==0.26.0
# With later releases of this package, the wheel crashes in tensorize.
tvm_ffi=apache-tvm-ffi==0.1.13.post3
tvm_environment=${tools:?}/${tvm_wheel/==/-}

has_venv() { python3 -c 'import ensurepip, venv' 2>/dev/null; }

# A virtual environment cannot be moved into place, so a mark says that it is whole.
fill_tvm_environment() {
  [[ -e $tvm_environment/whole ]] && return 0
  say "installing $tvm_wheel into ${tvm_environment#"${root:?}"/} with pip"
  python3 -m venv --clear "$tvm_environment" &&
    "$tvm_environment/bin/python" -m pip install --disable-pip-version-check --only-binary :all: \
      "$tvm_wheel" "$tvm_ffi" &&
    touch "$tvm_environment/whole"
}

# Afterwards $tvm_environment/bin/python has TVM.
install_tvm() {
  [[ -e $tvm_environment/whole ]] && return 0
  need python3-venv "to install TVM" has_venv
  install_missing && locked tvm fill_tvm_environment
}
