package bus

import "testing"

func TestCompactRemovesMarkersOnly(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	b, err := Connect(Config{})
	check(err)
	defer b.Close()
	store, ctx := b.Store("prod"), t.Context()
	_, err = store.Put(ctx, Record{Key: "kept"})
	check(err)
	revision, err := store.Put(ctx, Record{Key: "deleted"})
	check(err)
	check(store.Delete(ctx, Record{Key: "deleted", Revision: revision}))

	check(store.compact(ctx, 0))
	status, err := b.buckets.Load().records.Status(ctx)
	check(err)
	if _, err := store.Get(ctx, "kept"); err != nil || status.Values() != 1 {
		t.Errorf("%d entries are left; the live one: %v", status.Values(), err)
	}
}
