# SPDX-License-Identifier: GPL-2.0
"""Builds and boots the lab: an emulated Arm machine with BRBE."""
