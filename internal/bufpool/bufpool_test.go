package bufpool

import "testing"

func TestClassesFitAndNeverCollide(t *testing.T) {
	capacities := map[int]int{}
	for size := 0; size < 1<<largestBits; size += 1 + size/97 {
		index, capacity := class(size)
		if capacity < size || size > 1<<smallestBits && capacity > size+size/4 {
			t.Fatalf("%d bytes get a buffer of %d", size, capacity)
		}
		if again, _ := class(capacity); again != index || capacities[index] != 0 && capacities[index] != capacity {
			t.Fatalf("class %d holds buffers of several sizes", index)
		}
		capacities[index] = capacity
	}
}

func TestForeignBuffersAreNotHandedOut(t *testing.T) {
	Put(new(make([]byte, 1100)))
	if buf := Get(1200); len(*buf) != 1200 {
		t.Fatalf("got %d bytes", len(*buf))
	}
}
