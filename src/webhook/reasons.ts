// Each reason code of admission, with what docs/reference/reasons.md says of it.

export const DENY_REASONS = {
  NameHeld:
    'Another object, or a release with no owner, holds the name. Choose another, adopt the release, or have it handed over.',
  NameInvalid: 'Helm would not accept the name. Use at most 53 lower-case letters, digits, `-` and `.`.',
  NameChanged: "An update changes our HelmRelease's release name. Keep the name, or create another HelmRelease.",
  NameReserved: "The name is among the policy's `reservedNames`. Choose another, or have your namespace listed there.",
  NamePrefix: 'The name does not start with its namespace, or starts with a longer one. Use `NAMESPACE-...`.',
  TooManyReleases: 'One write adds more than 64 releases. Split the object.',
  HandOverNotReady: 'Deleting the holder would uninstall the release that it hands over. Make it keep its release.',
  HandOverElsewhere: "The successor would install a second copy into another namespace. Keep the release's namespace.",
  ValuesNotText: '`spec.values` is a map. Write it under `spec.valuesObject`, or as text.',
  ReleaseExists: "Under Tiller, a release that is not this object's has the name. Choose another.",
  ReleaseOwned:
    "An object owns the release, or shares it with the one being deleted. Change or suspend that object. If the user is its controller, add it to the kind's `controllers`.",
  ChartChanged: 'An upgrade has a chart of another name. Use another release name, or name the new chart in a label.',
  DataAtRisk: 'The command or edit would delete data. Annotate it with `keep` or `allow-delete`, as the message says.',
  ObjectHeld: "A revision would take another release's object. Give the chart other names, or have it handed over.",
  NamespaceInvalid: 'A target or storage namespace is not a namespace name. Correct it.',
  TargetNamespaceMissing:
    '`spec.targetNamespaces` lists one that is gone or going. Create it, or take it off the list.',
  TargetNamespaceForbidden:
    'You have no rights in a namespace that the object uses. Ask its admin for the `edit` role.',
  RepositoryNotAllowed:
    "`spec.repoUrl` is not among the policy's `repositories.allowed`. Ask a cluster admin to add it.",
  PolicyInvalid: 'The TenancyPolicy is invalid. Correct the field that the message names.',
  BadReview: 'The request is not a usable AdmissionReview. Find out what is calling the webhook.',
};

export const FAULT_REASONS = {
  FirstSyncPending: 'Existing objects are still being claimed. If that lasts, check that the reconciler runs.',
  KindBlocked: 'helm-tenancy cannot read objects of this kind. Grant the rule that the message gives.',
  Fault: "A call to the API server failed or took too long. The webhook's log has the error. A guard admits instead.",
};

export const ALLOW_REASONS = {
  Claimed: 'The object now holds its names. On a dry run, it would.',
  NameKept: 'An update takes no new name.',
  NoRelease: 'The object names no release.',
  Defaulted: 'Our HelmRelease was given its name, its finalizer or the annotation `changed-by`.',
  Unchanged: 'Our HelmRelease needed none of those.',
  PolicyValid: 'The TenancyPolicy is valid.',
  NotGoverned: 'helm-tenancy does not govern this kind or this operation.',
  Deleted: 'A governed object, or an object of a release, is being deleted.',
  NoOwner: 'No object owns the release of this Helm record.',
  WriterAllowed: "The record's writer is the owner's controller or in `allowedUsers`, or the owner is suspended.",
  WriterUnknown: "The writer may be the owner's controller, and got a warning.",
  ObjectsFree: 'No other release owns an object that this Helm record lists.',
  NoDataAtRisk: 'An edit makes no controller uninstall a release with data.',
  Noted: 'The write only told the guards what has become of a release.',
  NamespaceTerminating: 'A guard would have objected, but the namespace is being deleted.',
  RecordUnread: 'The Helm record is malformed or too large, so its objects were not checked.',
};
