import { oneLine } from '../../shared/lib/text.ts';
import { type Content, h, type View } from '../dom.ts';
import { sentence } from './time.ts';

interface Judged {
  namespace: string;
  name: string;
  state: string;
  summary: string;
  hint: string | null;
}

/** The top of a pod's or a Job's page. */
export const headline = (
  { namespace, name, state, summary, hint }: Judged,
  lead: Content,
  ...notes: Content[]
): View =>
  h(
    'section',
    { class: 'panel headline', 'data-state': state, 'aria-label': 'Verdict' },
    h('h1', {}, h('span', {}, `${oneLine(namespace)}/`), oneLine(name)),
    h('p', { class: 'lead' }, lead),
    h('p', { class: 'summary' }, sentence(summary)),
    notes,
    hint && h('p', { class: 'hint' }, h('strong', {}, 'Hint'), ' ', sentence(hint)),
  );
