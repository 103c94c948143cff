#!/usr/bin/env bash
# Runs a command on real verbs: the kernel's Soft-RoCE, with the two rails rxe0 and rxe1, in a virtual machine that has no
# network and sees this machine's files read-only. Exits with the command's status.
#
#   soft_roce.sh FOLDER COMMAND...
#
# FOLDER keeps Debian's kernel, which is downloaded once. The emulated CPU is slow: keep messages to a few MiB.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin
folder=$(realpath -m "$1")
shift

fetch_kernel() {
  local package version module
  mkdir -p "$folder"
  cd "$folder"
  rm -rf unpacked root ./*.deb
  package=$(apt-cache depends linux-image-amd64 | sed -n 's/^ *Depends: //p' | head -1)
  version=${package#linux-image-}
  apt-get -qq -o APT::Sandbox::User="$(id -un)" download "$package"
  dpkg -x ./*.deb unpacked
  [[ -e unpacked/lib ]] || ln -s usr/lib unpacked/lib
  depmod -b unpacked "$version"
  mkdir -p root/{bin,modules,host}
  cp "$(command -v busybox)" root/bin/
  modprobe -d unpacked -S "$version" --show-depends -a virtio_pci 9pnet_virtio 9p crc32_generic veth ib_uverbs rdma_rxe |
    awk '$1 == "insmod" && !seen[$2]++ { print $2 }' | while read -r module; do
    cp "$module" root/modules/
    basename "$module"
  done >root/order
  mv unpacked/boot/vmlinuz-* kernel
  rm -rf unpacked ./*.deb
}

[[ -e $folder/kernel ]] || (fetch_kernel)
run=$(mktemp -d)
trap 'rm -rf "$run"' EXIT
cp -r "$folder/root" "$run/"

cat >"$run/root/init" <<'EOF'
#!/bin/busybox sh
[ $$ = 1 ] || exit 1
/bin/busybox --install -s /bin
for module in $(cat /order); do insmod "/modules/$module"; done
mount -t 9p -o trans=virtio,version=9p2000.L,ro,cache=loose,msize=512000 host /host
mount -t proc proc /host/proc
mount -t sysfs sys /host/sys
mount -t devtmpfs dev /host/dev
mount -t tmpfs run /host/run
mkdir /host/dev/shm
cp /job /host/run/job
chroot /host /bin/bash /run/job
echo "soft-roce status $?"
reboot -f
EOF
chmod +x "$run/root/init"

{
  cat <<'EOF'
set -e
export PATH=/usr/sbin:/usr/bin:/sbin:/bin SOFT_ROCE_GUEST=1 TMPDIR=/run
ulimit -l unlimited
ip link set lo up
for rail in 0 1; do
  ip link add "rail$rail" mtu 4200 up type veth peer name "far$rail" mtu 4200
  ip link set "far$rail" up
  ip addr add "10.$rail.0.1/24" dev "rail$rail"
  rdma link add "rxe$rail" type rxe netdev "rail$rail"
done
for _ in $(seq 100); do [[ $(rdma link | grep -c ACTIVE) == 2 ]] && break; sleep 0.1; done
EOF
  printf 'cd %q\n' "$PWD"
  printf '%q ' "$@"
} >"$run/root/job"

(cd "$run/root" && find . | cpio --quiet -o -H newc) >"$run/initrd"
timeout "${SOFT_ROCE_SECONDS:-240}" qemu-system-x86_64 -accel tcg,thread=multi -cpu max -smp 2 -m 2G -nic none \
  -display none -serial stdio -monitor none -no-reboot -kernel "$folder/kernel" -initrd "$run/initrd" \
  -append 'console=ttyS0 quiet panic=-1 mitigations=off' \
  -virtfs local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap </dev/null | tee "$run/log"
status=$(sed -n 's/^soft-roce status \([0-9]*\).*/\1/p' "$run/log")
exit "${status:-1}"
