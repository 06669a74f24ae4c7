/** With a series for each reason or condition, this keeps a metric to some thousands of series. */
export const MAX_NAMESPACES = 1000;

/** No namespace can have this name, and no label this value. */
const OTHER = '_other';

export interface NamespaceLabels {
  namespace: string;
  tenant: string;
}

/** Gives the first MAX_NAMESPACES pairs of namespace and tenant their own series, and counts the rest together. */
export function boundedLabels(): (labels: NamespaceLabels | undefined) => NamespaceLabels {
  const seen = new Set<string>();
  return (labels) => {
    const id = `${labels?.namespace}/${labels?.tenant}`;
    if (labels !== undefined && seen.size < MAX_NAMESPACES) seen.add(id);
    return labels !== undefined && seen.has(id) ? labels : { namespace: OTHER, tenant: OTHER };
  };
}
