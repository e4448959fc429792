# The built-in plan. It is written like any entry under `plans`.
rules:
  - {id: R1, text: "The parties are named, and it is clear which obligations each has."}
  - {id: R2, text: "Every amount, date and period that the document relies on is stated."}
checks:
  - {id: C1, text: "Liability is capped.", when: "a party supplies goods or services"}
  - {id: C2, text: "The duty of confidentiality has a stated end.", when: "confidential information is shared"}
agents:
  rule:
    needs: rules
    prompt: Check the document against each rule, and report every breach.
  content:
    prompt: Look for contradictions, omissions and risks.
  format:
    prompt: Check numbering, cross-references, dates and defined terms.
  dynamic:
    choose: Pick the checks that apply to this document.
    prompt: Run each check on the document, and report every one that fails.
    batch: 5
