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

func TestARebuiltClusterTakesItsNameBack(t *testing.T) {
	for name, test := range map[string]struct{ overlap, wait time.Duration }{
		"the old one is gone":         {wait: leaseTime},
		"the old one ran for a while": {overlap: time.Minute, wait: namesakeTime},
	} {
		t.Run(name, func(t *testing.T) {
			timeline(t, func(s *stage) {
				s.uid = "old"
				old := s.start()
				if test.overlap == 0 {
					old.kill()
				}
				s.uid = "new"
				rebuilt := s.start()
				s.wait(test.overlap)
				old.kill()
				s.wait(test.wait + time.Second)
				if err := rebuilt.OwnsName(); err != nil || rebuilt.leading.Load() == nil {
					t.Errorf("it doesn't lead: %v", err)
				}
			})
		})
	}
}
