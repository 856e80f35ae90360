package lua51

import lua "github.com/yuin/gopher-lua"

// A sorter follows the quicksort of Lua 5.1 step by step, so that equal items end in the same order.
type sorter struct {
	state *lua.LState
	table *lua.LTable
	order *lua.LFunction // nil for the < operator
}

func sortItems(state *lua.LState) int {
	s := sorter{state, state.CheckTable(1), state.OptFunction(2, nil)}
	s.sort(1, length(s.table))
	return 0
}

func (s sorter) less(a, b lua.LValue) bool {
	if s.order == nil {
		return s.state.LessThan(a, b)
	}
	return lua.LVAsBool(call(s.state, s.order, a, b))
}

func (s sorter) swap(i, j int) {
	a, b := item(s.table, i), item(s.table, j)
	s.table.RawSetInt(i, b)
	s.table.RawSetInt(j, a)
}

// arrange swaps two items if they are out of order, and reports whether it did.
func (s sorter) arrange(first, second int) bool {
	swapped := s.less(item(s.table, second), item(s.table, first))
	if swapped {
		s.swap(first, second)
	}
	return swapped
}

func (s sorter) sort(low, high int) {
	for low < high {
		s.arrange(low, high)
		if high-low == 1 {
			return
		}
		middle := (low + high) / 2
		if !s.arrange(low, middle) {
			s.arrange(middle, high)
		}
		if high-low == 2 {
			return
		}
		// Recursing only into the smaller part bounds the depth.
		if pivot := s.partition(low, middle, high); pivot-low < high-pivot {
			s.sort(low, pivot-1)
			low = pivot + 1
		} else {
			s.sort(pivot+1, high)
			high = pivot - 1
		}
	}
}

// partition splits the items around the middle one, and returns where that one ends.
func (s sorter) partition(low, middle, high int) int {
	pivot := item(s.table, middle)
	s.swap(middle, high-1)
	for i, j := low+1, high-2; ; i, j = i+1, j-1 {
		for ; s.less(item(s.table, i), pivot); i++ {
			if i > high {
				s.state.RaiseError("invalid order function for sorting")
			}
		}
		for ; s.less(pivot, item(s.table, j)); j-- {
			if j < low {
				s.state.RaiseError("invalid order function for sorting")
			}
		}
		if j < i {
			s.swap(high-1, i)
			return i
		}
		s.swap(i, j)
	}
}
