package cluster

import (
	"runtime"
	"sync"
	"unique"
	"weak"
)

// interner shares one value among all who ask with the same key, for as long as any holds it.
type interner[T any] struct {
	mu     sync.Mutex
	values map[string]weak.Pointer[T]
	lastID uint64
}

func (in *interner[T]) get(key []byte, build func(key string, id uint64) *T) *T {
	in.mu.Lock()
	defer in.mu.Unlock()
	if value := in.values[string(key)].Value(); value != nil {
		return value
	}
	if in.values == nil {
		in.values = map[string]weak.Pointer[T]{}
	}
	in.lastID++
	owned := string(key)
	value := build(owned, in.lastID)
	in.values[owned] = weak.Make(value)
	runtime.AddCleanup(value, in.forget, owned)
	return value
}

func (in *interner[T]) forget(key string) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.values[key].Value() == nil {
		delete(in.values, key)
	}
}

// shared returns a copy of s that other recent callers hold too.
func shared[S ~string](s S) S { return S(unique.Make(string(s)).Value()) }
