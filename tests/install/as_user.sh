#!/usr/bin/env bash
# The three installs, each in an empty folder. `run` starts this beside copies of dist/ and the jobs.
source "$(dirname "$0")/common.sh"

dist=$root/dist
jobs=$root/tests/install
no_gpu="CUDA is unavailable: no @(NVIDIA driver|CUDA-capable)"
export DOTNET_NOLOGO=1 DOTNET_CLI_TELEMETRY_OPTOUT=1
# No server may outlive the folder that it runs from.
export MSBUILDDISABLENODEREUSE=1 UseSharedCompilation=false

# Usage: check_cuda LABEL FOLDER INSTALL CMD..., where INSTALL is a function that puts the add-on
# in FOLDER. With the GPUs hidden, only a backend that was loaded can give CUDA's own reason.
check_cuda() {
  local label=$1 folder=$2 install=$3 job=(env CUDA_VISIBLE_DEVICES= "${@:4}" cuda)
  expect_failure "$label without the add-on" "$folder/libndforge_cuda.so*NDForge.Cuda" "${job[@]}"
  if ! compgen -G "$dist/ndforge-cuda-*" >/dev/null; then
    echo "$label with the add-on: skipped, since dist/ has none"
    return
  fi
  "$install"
  expect_failure "$label with the add-on" "$no_gpu" "${job[@]}"
}

# A library with the right name and no ABI that a binding accepts.
echo 'int NDFGetAbiVersion(int* major, int* minor) { *major = 0; *minor = 7; return 0; }' |
  gcc -shared -fPIC -x c - -o "$work/old.so"

# Usage: check_damage LABEL LIBRARY CMD...
check_damage() {
  cp "$work/old.so" "$2"
  expect_failure "$1 with another ABI" "with ABI 1.*tried*found ABI 0.7*Reinstall" "${@:3}"
  rm "$2"
  expect_failure "$1 without the library" "with ABI 1.*$PWD/*/${2##*/}*Reinstall" "${@:3}"
}

check_c() {
  tar xf "$dist"/ndforge-[0-9]*-linux-x86_64.tar.gz
  local prefix=("$PWD"/ndforge-*)
  cmake -S "$jobs/c" -B build -G Ninja -DCMAKE_PREFIX_PATH="$prefix" >/dev/null
  cmake --build build -- --quiet
  expect_checksum "C, find_package" build/job
  build/mxnet_client || fail "libmxnet.so lacks MXNet's operators"
  grep -q 'NEEDED.*libndforge\.so\.[0-9]' <(readelf --dynamic build/job) || fail "no soname"

  gcc "$jobs/c/job.c" -o job -Wl,-rpath,"$prefix/lib" \
    $(PKG_CONFIG_PATH=$prefix/lib/pkgconfig pkg-config --cflags --libs ndforge)
  expect_checksum "C, pkg-config" ./job

  add_cuda() { tar xf "$dist"/ndforge-cuda-*.tar.gz; }
  check_cuda C "$prefix/lib" add_cuda build/job
}

check_python() {
  python -m venv venv
  local pip_install=(venv/bin/pip install --quiet --no-index --only-binary :all: --find-links "$dist")
  "${pip_install[@]}" ndforge
  local job=(venv/bin/python "$jobs/job.py") package=$PWD/venv/lib/python3.12/site-packages/ndforge
  expect_checksum Python "${job[@]}"
  [[ -f $package/py.typed && -f $package/_core.pyi && -f $package/_ops.pyi ]] || fail "no stubs"
  grep -q '^Tag: cp312-abi3-' "$package"-*.dist-info/WHEEL || fail "the wheel is not abi3"
  [[ -f $package/_core.abi3.so ]] || fail "the extension is for one version of Python"

  add_cuda() { "${pip_install[@]}" ndforge-cuda; }
  check_cuda Python "$package" add_cuda "${job[@]}"
  check_damage Python "$package"/libndforge.so.* "${job[@]}"
}

check_csharp() {
  quietly dotnet new nugetconfig
  quietly dotnet nuget remove source nuget
  quietly dotnet nuget add source "$dist"
  quietly dotnet new console --name Job --output . --no-restore
  cp "$jobs/csharp/Program.cs" .
  quietly dotnet add package NDForge
  expect_checksum "C#, dotnet run" dotnet run
  compgen -G "$HOME/.nuget/packages/ndforge/*/lib/*/NDForge.xml" >/dev/null || fail "no XML docs"

  quietly dotnet publish --output published
  local native=$PWD/published/runtimes/linux-x64/native
  expect_checksum "C#, dotnet publish" published/Job

  add_cuda() {
    quietly dotnet add package NDForge.Cuda
    quietly dotnet publish --output published
  }
  check_cuda "C#" "$native" add_cuda published/Job
  check_damage "C#" "$native/libndforge.so" published/Job
  check_csharp_builds
  check_fsharp_script
}

check_csharp_builds() {
  # Without a host program, no platform needs a package from outside dist/.
  local publish=(dotnet publish --output other --no-self-contained -p:UseAppHost=false --runtime)
  for platform in win-x64 osx-arm64 linux-arm64 linux-musl-x64; do
    expect_failure "C# for $platform" "NDF0002*$platform*linux-x64" "${publish[@]}" $platform
  done
  quietly "${publish[@]}" linux-arm64 -p:NDForgeUseOwnLibrary=true
  quietly "${publish[@]}" linux-x64
  expect_checksum "C# for linux-x64" dotnet other/Job.dll

  echo 'new List<NDArray> { weight }[0] *= 2;' >>Program.cs
  expect_failure "C#, op= on a list's element" "error NDF0001" dotnet build
}

# A script loads each package from its own folder.
check_fsharp_script() {
  if ! compgen -G "$dist/NDForge.Cuda.*" >/dev/null; then
    echo "F# script with the add-on: skipped, since dist/ has none"
    return
  fi
  printf '%s\n' "#i \"nuget: $dist\"" '#r "nuget: NDForge.Cuda"' 'NDForge.Cuda.SetStream(0, 0n)' >job.fsx
  expect_failure "F# script with the add-on" "$no_gpu" env CUDA_VISIBLE_DEVICES= dotnet fsi job.fsx
}

ulimit -c 0 # An unhandled exception aborts a .NET program.
for language in c python csharp; do
  mkdir "$work/$language"
  cd "$work/$language"
  "check_$language"
done
