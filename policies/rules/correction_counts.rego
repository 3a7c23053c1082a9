# METADATA
# title: Which corrections count
# custom:
#   scope: run
#   gives: [defects]
#   reads: [approved, revised, original, corrected]
package gate.rules.correction_counts

defects contains "rejected" if not input.run.approved

defects contains "unrevised" if not input.run.revised

defects contains "unchanged" if input.run.original == input.run.corrected
