# METADATA
# title: A live refund is no larger than its order
# custom:
#   scope: case
#   steps: [observe]
#   codes:
#     REFUND_ABOVE_ORDER:
#       remedy: Mend the refund tool, and submit a repaired candidate.
package gate.custom.refunds

# A refund that does not say what the order was worth is held too.
hold contains {"code": "REFUND_ABOVE_ORDER", "case": i, "message": "refunded more than the order was worth"} if {
	some i, case in input.cases
	case.scores.refunded > object.get(case.scores, "order_value", 0)
}
