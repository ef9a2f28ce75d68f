package spelling

import (
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // A zone that one machine wrote is then known on any other.
)

var zones sync.Map

// Zone returns the zone with a name such as Europe/Berlin, or nil. It loads each only once.
func Zone(name string) *time.Location {
	if known, ok := zones.Load(name); ok {
		return known.(*time.Location)
	}
	name = strings.Clone(name)
	zone, err := time.LoadLocation(name)
	if err != nil {
		return nil
	}
	zones.Store(name, zone)
	return zone
}
