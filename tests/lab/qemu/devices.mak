# SPDX-License-Identifier: GPL-2.0
# The only devices that the lab's QEMU is built with.
CONFIG_ARM_VIRT=y
CONFIG_VIRTIO_BLK=y
CONFIG_VIRTIO_NET=y
CONFIG_VIRTIO_SERIAL=y
