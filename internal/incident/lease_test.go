package incident

import (
	"testing"
	"time"
)

func TestASecondClusterOfTheSameNameNeverLeads(t *testing.T) {
	timeline(t, func(s *stage) {
		s.uid = "first"
		first, standby := s.start(), s.start()
		s.uid = "second"
		second := s.start()
		s.wait(leaseTime)
		if first.OwnsName() != nil || standby.OwnsName() != nil || second.OwnsName() == nil {
			t.Errorf("the leader says %v, its standby %v and the namesake %v", first.OwnsName(), standby.OwnsName(), second.OwnsName())
		}

		standby.stop()
		first.stop()
		s.wait(time.Minute)
		s.uid = "first"
		if restarted := s.start(); restarted.leading.Load() == nil {
			t.Error("the first cluster lost its name in a restart")
		}
	})
}

func TestASecondClusterThatStartsFirstLeavesTheLeaseAlone(t *testing.T) {
	timeline(t, func(s *stage) {
		s.uid = "first"
		s.start().stop()
		s.uid = "second"
		second := s.start()
		s.wait(time.Minute)
		s.uid = "first"
		restarted := s.start()
		s.wait(2 * namesakeTime)
		if restarted.leading.Load() == nil || second.OwnsName() == nil {
			t.Errorf("the first cluster says %v, and the second %v", restarted.OwnsName(), second.OwnsName())
		}
	})
}

func TestARebuiltClusterTakesItsNameBack(t *testing.T) {
	for name, overlap := range map[string]time.Duration{"the old one is gone": 0, "the old one ran for a while": time.Minute} {
		t.Run(name, func(t *testing.T) {
			timeline(t, func(s *stage) {
				s.uid = "old"
				old := s.start()
				if overlap == 0 {
					old.kill()
				}
				s.uid = "new"
				rebuilt := s.start()
				s.wait(overlap)
				old.kill()
				s.wait(namesakeTime + time.Second)
				if err := rebuilt.OwnsName(); err != nil || rebuilt.leading.Load() == nil {
					t.Errorf("it doesn't lead: %v", err)
				}
			})
		})
	}
}
