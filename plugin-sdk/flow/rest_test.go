package flow_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/mrt/mrt/plugin-sdk/flow"
	"github.com/mrt/mrt/plugin-sdk/flow/flowtest"
)

type signup struct {
	UserID int
	Email  *string `mrt:"contact.email"`
	flow.Rest
}

func maskEmails(p *flow.Pipeline) {
	masked := flow.Map(flow.Read[signup](p), func(s *signup) (signup, error) {
		if s.Email != nil {
			s.Email = new("hidden")
		}
		return *s, nil
	})
	flow.Write(flow.Sort(masked, func(s *signup) int { return s.UserID }))
}

func TestTheRestKeepsItsOrderAndItsTypes(t *testing.T) {
	lines := flowtest.JSONLines(`{"z":1.0,"userId":2,"contact":{"fax":null,"email":"b@example.com","zip":"007"},"big":12345678901234567890}` + "\n" + `{"userId":1,"tags":["a"],"contact":null}`)
	wantText(t, asJSON, maskEmails, `{"contact":{"email":null},"userId":1,"tags":["a"]}`+"\n"+
		`{"z":1.0,"userId":2,"contact":{"fax":null,"email":"hidden","zip":"007"},"big":12345678901234567890}`+"\n", lines)
	wantText(t, asCSV, maskEmails, "userId,tags,z,contact.fax,contact.email,contact.zip,big\n"+`1,"[""a""]",,,,,`+"\n2,,1.0,,hidden,007,12345678901234567890\n", lines)

	cells := flowtest.CSV("zip,User ID,n,ok,note,contact.email\n007,2,1.50,True,\"\",b@example.com\n12,1,3,false,,\n").At("dt=2026-03-01/a")
	wantText(t, asCSV, maskEmails, "zip,User ID,n,ok,note,contact.email,dt\n12,1,3,false,,,2026-03-01\n007,2,1.50,True,\"\",hidden,2026-03-01\n", cells)
	wantText(t, asJSON, maskEmails, `{"zip":"12","User ID":1,"n":3,"ok":false,"note":null,"contact.email":null,"dt":"2026-03-01"}`+"\n"+
		`{"zip":"007","User ID":2,"n":1.50,"ok":true,"note":"","contact.email":"hidden","dt":"2026-03-01"}`+"\n", cells)
}

func TestTheRestLacksWhatFieldsHaveTaken(t *testing.T) {
	type withTotal struct {
		Total int
		Rest  flow.Rest
	}
	totals := func(p *flow.Pipeline) {
		flow.Write(flow.Map(flow.Read[signup](p), func(s *signup) (withTotal, error) { return withTotal{5, s.Rest}, nil }))
	}
	wantText(t, asCSV, totals, "total,a,a\n5,x,y\n", flowtest.CSV("a,user_id,contact.email,a\nx,1,b@example.com,y"))
	wantText(t, asCSV, totals, "total,a\n5,x\n", flowtest.CSV("a;user_id;contact.email\nx;1;b@example.com"))
	wantText(t, asCSV, totals, "total,a;b\n5,x;y\n", flowtest.CSV("a;b,user_id,contact.email\nx;y,1,b@example.com"))
	wantText(t, asJSON, totals, `{"total":5,"contact":{"zip":1}}`+"\n", flowtest.JSONLines(`{"user_id":1,"contact":{"email":"b@example.com","zip":1}}`))
	wantText(t, asJSON, totals, `error: the rest of the row has a column "total", and the output has "total" too: rename that, or give the row that is read a field for the column, `+
		`which takes it out of the rest unless the Rest is tagged ",raw"`, flowtest.JSONLines(`{"user_id":1,"total":2}`))
}

func TestTheRestsOfAJoin(t *testing.T) {
	type side struct {
		ID   int
		Rest flow.Rest
	}
	type pair struct {
		side
		Right *side
	}
	id := func(s *side) int { return s.ID }
	build := func(p *flow.Pipeline) {
		flow.Write(flow.LeftJoin(flow.Read[side](p, "left"), flow.Read[side](p, "right"), id, id, func(l, r *side) pair { return pair{*l, r} }))
	}
	inputs := []flowtest.Input{flowtest.JSONLines(`{"a":"x","id":1}` + "\n" + `{"a":"y","id":2}`).Tagged("left"), flowtest.JSONLines(`{"id":1,"a":true}`).Tagged("right")}
	wantText(t, asCSV, build, "a,id,right.id,right.a\nx,1,1,true\ny,2,,\n", inputs...)
	wantText(t, asJSON, build, `{"a":"x","id":1,"right":{"id":1,"a":true}}`+"\n"+`{"a":"y","id":2,"right":null}`+"\n", inputs...)
}

func TestAnOutputWithNoRowsKeepsItsColumns(t *testing.T) {
	wantText(t, asCSV, func(p *flow.Pipeline) {
		flow.Write(flow.Filter(flow.Read[flow.Rest](p), func(*flow.Rest) bool { return false }))
	}, "b,a\n", flowtest.CSV("b,a\n1,2"))
}

func TestARawLineIsWrittenAsThatLine(t *testing.T) {
	type raw struct {
		Line string `mrt:",raw"`
	}
	const lines = `{ "id": 1.0, "a": "<\u00e9>" }` + "\n[1, 2]\n"
	for _, build := range []func(*flow.Pipeline){shuffled[string], shuffled[raw], shuffled[json.RawMessage]} {
		wantText(t, asJSON, build, lines, flowtest.JSONLines(lines))
	}
	wantText(t, asJSON, shuffled[string], `"12"`+"\n"+`"{oops"`+"\n", flowtest.Lines("12\n{oops"))
	wantText(t, asJSON, func(p *flow.Pipeline) {
		flow.Write(flow.Map(flow.Read[struct{ Text string }](p), func(r *struct{ Text string }) (string, error) { return strings.ToLower(r.Text), nil }))
	}, `"{}"`+"\n", flowtest.JSONLines(`{"text":"{}"}`))
}
