package verify

import (
	"encoding/xml"
	"fmt"
)

type junitSuite struct {
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Errors   int         `xml:"errors,attr"`
	Cases    []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Seconds string        `xml:"time,attr"`
	Failure *junitProblem `xml:"failure"`
	Error   *junitProblem `xml:"error"`
	Output  string        `xml:"system-out"`
}

type junitProblem struct {
	Message string `xml:"message,attr"`
}

// JUnit encodes suites as JUnit XML. A check that was not made is an error, since CI systems pass a skipped test.
func JUnit(suites []Suite) ([]byte, error) {
	var document struct {
		XMLName xml.Name     `xml:"testsuites"`
		Suites  []junitSuite `xml:"testsuite"`
	}
	for _, suite := range suites {
		encoded := junitSuite{Name: suite.Name, Tests: len(suite.Checks)}
		for _, check := range suite.Checks {
			c := junitCase{Name: check.Name, Class: suite.Name, Seconds: fmt.Sprintf("%.3f", check.Took.Seconds()), Output: check.Detail}
			if check.Execution != "" {
				c.Output += "\nexecution " + check.Execution
			}
			if check.Verdict == Failed {
				c.Failure = &junitProblem{check.Detail}
				encoded.Failures++
			} else if check.Verdict != Passed {
				c.Error = &junitProblem{check.Detail}
				encoded.Errors++
			}
			encoded.Cases = append(encoded.Cases, c)
		}
		document.Suites = append(document.Suites, encoded)
	}
	body, err := xml.MarshalIndent(document, "", "  ")
	return []byte(xml.Header + string(body) + "\n"), err
}
