package service

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func due(name string, gain, bytes int64, since time.Time) *watched {
	return &watched{name: name, dueSince: since, assessment: assessment{due: []Job{{Bytes: bytes, gain: gain}}}}
}

func TestTheTableThatGainsLeastStillGetsItsTurn(t *testing.T) {
	now, q := time.Now(), new(queue)
	tables := []*watched{due("dull", 0, 10, now), due("good", 50, 10, now.Add(1)), due("best", 90, 10, now.Add(2))}
	var order []string
	for range 6 {
		next, _ := q.next(tables, now)
		now = now.Add(time.Minute)
		order, next.dueSince = append(order, next.name), now // it is due again at once
	}
	if got := strings.Join(order, " "); got != "best dull best good best dull" {
		t.Error(got)
	}
}

func TestNoHourHasMoreThanItsBytes(t *testing.T) {
	start, q := time.Now(), &queue{limit: 100}
	tables := []*watched{due("large", 0, 90, start), due("small", 90, 30, start.Add(1))}
	var began []string
	for minute := range 130 {
		now := start.Add(time.Duration(minute) * time.Minute)
		if next, _ := q.next(tables, now); next != nil {
			began, next.dueSince = append(began, fmt.Sprint(next.name, minute)), now.Add(2)
		}
	}
	if got := strings.Join(began, " "); got != "small0 large60 small120" {
		t.Error(got)
	}
}
