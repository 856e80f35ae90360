//go:build linux

package main

import (
	"slices"
	"testing"
)

func TestARatioIsOfLapsThatRanSideBySide(t *testing.T) {
	r := newRow("", "", "", gnet)
	r.add(map[string][]float64{gnet: {10, 20, 40, 10}, lamina: {30, 20, 80, 40}})
	r.add(map[string][]float64{gnet: {100}, pitaya: {500}})
	for name, want := range map[string]spread{lamina: {2.5, 1, 4}, pitaya: {5, 5, 5}} {
		if got := r.Ratios[name]; got != want {
			t.Errorf("%s: %v, want %v", name, got, want)
		}
	}
	if got, want := r.Values[gnet], (spread{15, 10, 40}); got != want {
		t.Errorf("the baseline is %v, want %v, as beside Lamina", got, want)
	}
}

func TestTheOrderIsReversedEachRound(t *testing.T) {
	var order []int
	err := alternate(t.Context(), 3, 2, func(i int) error { order = append(order, i); return nil })
	if want := []int{0, 1, 1, 0, 0, 1}; err != nil || !slices.Equal(order, want) {
		t.Errorf("%v, %v, want %v", order, err, want)
	}
}
