// The text of a judgment's grade.

import { translate } from "./i18n.js";

/** Return the label of a graded judgment. A pending one may have `labels` instead of its grade. */
export function formatGrade({ grade, labels }, gradeLabels) {
  if (labels) return labels.join("; ") || "∅";
  return gradeLabels[grade] ?? translate("grade", { grade });
}
