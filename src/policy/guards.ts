import type { Mode, TenancyPolicySpec } from '../api/tenancy-policy.ts';
import type { GovernedKind } from '../naming/governed-kind.ts';
import { type Modes, mildest, modeAmong, type NamespaceLookup } from './modes.ts';

export interface Guard {
  /** The modes that it follows. */
  modes: Modes;
  /** The strictest mode that it uses. */
  atMost: Mode;
}

/** Each is undefined while it is off. */
export interface Guards {
  helmCli: (Guard & { allowedUsers: string[] }) | undefined;
  chart: Guard | undefined;
  data: Guard | undefined;
  object: Guard | undefined;
  unowned: Guard | undefined;
}

export function compileGuards(spec: TenancyPolicySpec, modes: Modes): Guards {
  const guard = ({ enabled = true, mode = 'Enforce' }: TenancyPolicySpec['dataGuard'] = {}): Guard | undefined =>
    enabled ? { modes, atMost: mode } : undefined;
  const [helmCli, object] = [guard(spec.helmCliGuard), guard(spec.objectGuard)];
  return {
    helmCli: helmCli && { ...helmCli, allowedUsers: spec.helmCliGuard?.allowedUsers ?? [] },
    chart: guard(spec.chartGuard),
    data: guard(spec.dataGuard),
    // In stored policies, this guard's mode stands in for spec.mode even where it is the stricter of the two.
    object: object && { ...object, modes: { ...modes, default: spec.objectGuard?.mode ?? modes.default } },
    unowned: guard({ enabled: spec.unownedReleases?.hold, mode: spec.unownedReleases?.mode }),
  };
}

/** A guard's mode in these namespaces, for a release whose owner is of this kind, or that has none. */
export function guardMode(
  guard: Guard,
  kind: GovernedKind | undefined,
  names: string[],
  namespaces: NamespaceLookup,
): Mode {
  return mildest(guard.atMost, modeAmong(guard.modes, kind, names, namespaces));
}
