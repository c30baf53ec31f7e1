// SPDX-License-Identifier: GPL-2.0
// Grows and moves its stacks, on several goroutines, and recovers from a panic.
package main

import "sync"

//go:noinline
func deep(n int) int {
	var pad [200]int
	if n == 0 {
		return 0
	}
	pad[n%200] = n
	return deep(n-1) + pad[n%200]
}

//go:noinline
func many(a, b, c, d, e, f, g, h, i int) int { return a + b + c + d + e + f + g + h + i }

//go:noinline
func recovers(divisor int) (result int) {
	defer func() {
		if recover() != nil {
			result = -1
		}
	}()
	return 6 / divisor
}

func main() {
	var group sync.WaitGroup
	for i := 0; i < 4; i++ {
		group.Add(1)
		go func() { deep(50); group.Done() }()
	}
	group.Wait()
	println(many(10, 11, 12, 13, 14, 15, 16, 17, 18), recovers(0), recovers(3))
}
